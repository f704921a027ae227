"""Reports and plans as text, JSON, YAML, JUnit, SARIF and Markdown."""
