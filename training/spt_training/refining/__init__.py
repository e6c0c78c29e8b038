"""`spt refine`: PAWS for a checkpoint, with whole episodes as its segments."""
