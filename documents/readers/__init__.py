"""Turns a file into typed rows or pages of text. No Django: this runs in a child process."""
