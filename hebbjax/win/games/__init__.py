"""From replay files to timelines, and the role that each kind of unit has in them."""
