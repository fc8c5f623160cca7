"""Getting in: first start, sign-in, invitations, membership and API keys."""
