"""The REST API of Azure AI Personalizer, over the same loop as our own. See docs/personalizer.md.

`routes` takes a request to `events` or `configuration`, which translate it, and `errors` words
whatever goes wrong.
"""
