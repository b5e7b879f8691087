"""Traces and scripts that the tests make up, from a seed or event by event."""
