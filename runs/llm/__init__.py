"""Calls to language models. Nothing outside this package imports litellm."""
