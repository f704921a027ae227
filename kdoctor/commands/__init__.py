"""What each command does, as a plain function that knows neither Typer nor a terminal."""
