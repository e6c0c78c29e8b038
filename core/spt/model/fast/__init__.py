"""The same networks, rearranged to act quickly. Nothing here can be trained."""
