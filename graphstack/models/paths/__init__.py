"""Path ranking: missing links, suggested by the walks that join their ends."""
