"""What people see: the browser console, annotated video, the report page and the terminal's table."""
