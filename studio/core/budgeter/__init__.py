"""Model windows and prices, token counts, and the allocation of a window to segments."""
