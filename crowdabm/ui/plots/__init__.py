"""Every plot takes a result and optional matplotlib axes, and returns the axes."""

lazy from .replay import savings as savings
lazy from .rivals import employers as employers, requesters as requesters
lazy from .run import pc as pc, recall as recall, thresholds as thresholds
lazy from .search import frontier as frontier
lazy from .sensitivity import indices as indices
lazy from .sweep import differences as differences, heat_map as heat_map, lines as lines
