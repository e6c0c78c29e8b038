"""`spt serve`: one policy for many robots, behind one guard."""
