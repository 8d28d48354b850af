"""How many sheets per task does a Pc of 0.9 take, as tasks get more classes?"""

from pathlib import Path

import crowdabm as ca

pool = {"crowd.honest.count": 720, "crowd.spammers.count": 280, "requester.compare": []}
market = ca.Scenario().replace(
    pool | {"rounds": 1, "payment.threshold": 0.3, "requester.fusion": "majority"}
)
grid = {"task.workers": [10, 20, 30, 40, 60, 80, 100, 120], "task.classes": [2, 8, 32, 256]}
study = ca.sweep(market, grid, replicates=5, half_width=0.015)

enough = study.summarise("pc").query("low >= 0.9")
print("The fewest of these sheets whose whole interval is above 0.9:")
print(enough.groupby("task.classes")["task.workers"].min().to_string())

ax = ca.plots.heat_map(study, "pc", x="task.workers", y="task.classes")
ax.figure.set_size_inches(6.4, 3)
Path("outputs").mkdir(exist_ok=True)
ax.figure.savefig("outputs/sheets_per_task.png")
