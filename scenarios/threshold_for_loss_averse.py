"""Which T should be posted to loss-averse workers, and what does assuming them rational cost?"""

from pathlib import Path

import matplotlib.pyplot as plt

import crowdabm as ca

T = "payment.threshold"
averse = ca.Scenario().replace({"rounds": 1, "task.per_round": 500, "requester.compare": []})
traits = [
    f"crowd.{group}.{trait}" for group in averse.crowd for trait in ("alpha", "beta", "delta")
]
crowds = {"rational": averse.replace(dict.fromkeys(traits, 1)), "loss-averse": averse}

figure, panels = plt.subplots(1, 2, figsize=(8, 3.2), sharey=True, layout="constrained")
best = {}
for (name, market), ax in zip(crowds.items(), panels, strict=True):
    study = ca.sweep(market, {T: "0.2:0.75:0.05"}, replicates=60)
    best[name] = study.summarise("pc").set_index(T)["mean"].idxmax()
    ca.plots.lines(study, ax=ax).set_title(f"Pc of a {name} crowd", loc="left", weight="bold")
    ax.axvline(best[name], color="grey", linestyle=":")
    print(f"A {name} crowd does best at T = {best[name]:g}")

# The peaks were picked on those seeds, so the gap between them is measured on others.
check = ca.sweep(averse.replace({"seed": 2}), {T: [best["loss-averse"], best["rational"]]}, 200)
print("Posting the rational crowd's T to the loss-averse crowd changes, per 500 tasks:")
print(check.compare({T: best["loss-averse"]}, "pc", "cost").round(3).to_string(index=False))

Path("outputs").mkdir(exist_ok=True)
figure.savefig("outputs/threshold_for_loss_averse.png")
