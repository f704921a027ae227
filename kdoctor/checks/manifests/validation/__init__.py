"""Judge an object as the server would, without sending it."""
