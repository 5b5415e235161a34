"""Recommending from a catalogue, beside best sellers, item neighbours and EASE."""
