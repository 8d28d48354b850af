from .replay import savings as savings
from .rivals import employers as employers, requesters as requesters
from .run import pc as pc, recall as recall, thresholds as thresholds
from .search import frontier as frontier
from .sensitivity import indices as indices
from .sweep import differences as differences, heat_map as heat_map, lines as lines
