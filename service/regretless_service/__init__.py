"""The Regretless service: HTTP API, reward join, stores and command line."""
