"""What every page shares: formatting, forms, pagination and security headers."""
