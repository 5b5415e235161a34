"""OpenFeature's remote evaluation protocol (OFREP): a flag is a model with a catalogue."""
