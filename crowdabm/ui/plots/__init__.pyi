from .replay import savings as savings
from .rivals import employers as employers, requesters as requesters
from .run import (
    answering as answering,
    bans as bans,
    buying as buying,
    effort as effort,
    fairness as fairness,
    leaks as leaks,
    participation as participation,
    payouts as payouts,
    pc as pc,
    recall as recall,
    shirking as shirking,
    spammers as spammers,
    spending as spending,
    stopping as stopping,
    terms as terms,
    thresholds as thresholds,
    wages as wages,
)
from .search import frontier as frontier
from .sensitivity import indices as indices
from .sweep import differences as differences, heat_map as heat_map, lines as lines
