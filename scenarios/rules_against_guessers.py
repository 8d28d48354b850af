"""Which fusion rule holds up best as guessers take the places of honest workers?"""

from pathlib import Path

import crowdabm as ca

rules = ["aspt", "exclude", "majority", "forced"]
market = ca.Scenario().replace(
    {"rounds": 1, "crowd.spammers.strategy": "guess", "requester.compare": rules}
)
designs = [{"crowd.spammers.count": n, "crowd.honest.count": 50 - n} for n in range(0, 41, 5)]
study = ca.sweep(market, designs, replicates=40)

# All rules read the same sheets, so a gap between two of them is paired run by run.
study.runs["aspt_lead"] = study.runs["pc_aspt"] - study.runs["pc_majority"]
print(study.summarise("aspt_lead").round(3).to_string(index=False))

ax = ca.plots.lines(study, [f"pc_{rule}" for rule in rules], x="crowd.spammers.count")
ax.set_title("Pc as guessers fill a crowd of 50", loc="left", weight="bold")
ax.figure.set_size_inches(6.4, 3.4)
Path("outputs").mkdir(exist_ok=True)
ax.figure.savefig("outputs/rules_against_guessers.png")
