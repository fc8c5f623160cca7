"""The N-way matcher: Parquet files in, Parquet files out, with no Django."""
