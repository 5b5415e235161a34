"""The HTTP API over the loop. `app.create_app` makes it."""
