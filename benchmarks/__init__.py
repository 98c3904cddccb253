"""pairloom beside its peers."""
