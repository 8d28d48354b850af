"""Writes reference.md from the schema. A test checks that the page is current."""

# ruff: noqa: E501

from pathlib import Path

from crowdabm.rules.settings import settings_of
from crowdabm.scenario.distributions import as_written
from crowdabm.scenario.groups import WORKER_KINDS, Group
from crowdabm.scenario.limits import LIMITS
from crowdabm.scenario.schema import Scenario
from crowdabm.scenario.template import choices
from crowdabm.scenario.toml import format_value

BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}

ROUNDS = {
    "round": "From 1",
    "pc": "The share of the round's tasks that the rule in use put in the right class",
    "pc_<rule>": "The same for the rule in use and each compared one",
    "pc_balanced": "The mean over classes of the share of their tasks that the rule in use got right. "
    "A class that the round lacks keeps its latest share",
    "cost, cost_per_task": "All that the requester spent in the round, and that over its tasks",
    "pay_<group>": "Mean pay per sheet, short ones included",
    "answered_<group>": "The share of questions answered, gold included",
    "skip_rate, accuracy": "m and μ of the honest workers, as they turned out, gold included",
    "skippers, guessers": "Sheets per task that a spammer or cheat left blank, or filled in whole",
    "skip_rate_est, accuracy_est, skippers_est, guessers_est": "The estimator's figures for those",
    "skippers_mixture, guessers_mixture": "The `mixture` counts, where it is the estimator or "
    "rules are compared",
    "tasks, sheets": "How many were posted and handed in. Both are 0 in an idle round",
    "honest_wage, spammer_wage": "Honest workers' pay over their hours; the same for spammers and cheats",
    "spammer_spending": "The share of payouts that went to spammers and cheats",
    "payouts, fees, gold_cost": "The parts of `cost`; with a fee or `[gold_pool]`",
    "sheets_per_task, questions_per_task, gold_share": "What a task took, gold and tests included, "
    "and the share of the questions that were gold; with `[buying]`",
    "sure, sure_right": "The share of tasks that reached `buying.confidence`, and the share of those "
    "that the rule in use got right",
    "busiest, work_gini, earnings_gini": "The most sheets that a worker did, in even shares; and the "
    "Gini coefficients of the round's sheets and pay among all active workers. With `[buying]`",
    "turned_away": "Workers who have failed `buying.test` so far",
    "threshold": "The posted T; with `[tuning]` or a schedule",
    "gold_fused_right": "The tuner's score for that T, while it searches",
    "participation, active_<group>": "The share of agents who were active, and their numbers; with "
    "`[labour]`, `[bans]`, `buying.test`, arrivals or a schedule",
    "wage_<group>": "Pay over hours; with `[labour]`",
    "gini, no_bonus": "The Gini coefficient of the round's earnings among those who worked, and the "
    "share of sheets that earned `payment.min`; with `[labour]`",
    "hours": "The time that the round's sheets took; with `labour.hours` or `labour.choice`",
    "backlog": "Tasks still waiting after the round; with `labour.hours`",
    "wait, delay": "For the tasks finished in the round: the whole rounds that they waited, and "
    "their time from posting to finish, in rounds",
    "bid": "What `payment.min` and `payment.max` were multiplied by; with `[deadline]`",
    "arrivals": "Newcomers after the round",
    "effort": "Active honest workers' mean effort; with `[effort]`",
    "shirking": "The share of active strategic workers who do not look. In the other columns they count as spammers",
    "leaked": "The share of the round's gold that cheats knew; with `[gold_pool]`",
    "banned, banned_honest, comebacks": "Identities banned so far, the honest ones among them, and "
    "returns after the round; with `[bans]`",
}
WORKERS = {
    "worker, group, kind, honest": "Who it is; `worker` is the agent's `unique_id`",
    "active": "Whether it would be given sheets in a next round",
    "works_for": "With rivals: the requester that it chose in the last round. `active` then says whether it chose any",
    "<trait>, <state>": "Each trait, and each state of your own, missing for kinds that lack it",
    "threshold": "t* under the last terms, for kinds that choose by prospect theory",
    "effort, shirking, banned": "With `[effort]`, with strategic workers, and with `[bans]`",
    "proven, turned_away": "With `[buying]`: whether it last got only spot checks, and whether it failed the test",
    "sheets, answers, right_answers, earnings, hours": "Totals; answers include gold",
}

PAGE = """\
# Scenario and output reference

Written from the schema by `python docs/reference.py`. The equations are in [the model](model.md).

A scenario is a TOML file in which every key has a default. Keys and the names of kinds and rules
ignore case; group names keep theirs. Any key has a dotted path, such as
`crowd.honest.beta.median`, for `--set`, `Scenario.replace`, schedules and sweeps. Your own
plugins add [keys of their own](extending.md#settings).

## Keys

{keys}

## Groups

Each `[crowd.<name>]` table is one group. To add a group by dotted path, give its `kind`. When
a group's kind is replaced, traits that were at the old kind's defaults take the new kind's.

{group}

A trait is a number, a list of observed values to sample from, or a distribution:

| `dist` | Parameters |
|---|---|
| `uniform` | `low`, `high` |
| `normal` | `mean`, `sd` |
| `lognormal` | `median`, `sigma` |
| `beta` | `a`, `b` |

`low` and `high` truncate any of them, as in `{{ dist = "normal", mean = 2, sd = 1, low = 1 }}`. A
tail that strays past the trait's own range is truncated there, and the saved scenario shows it.
An `sd` or `sigma` of 0 makes a constant.

{kinds}

## Optional parts

A part is off until the scenario has its table, even an empty one. `--set labour=true` switches
one on, with its defaults unless the scenario has its table. `false` switches it off, and unsets any other key that has no default.

{parts}

### `[rivals.<name>]`

[Another requester](rivals.md), of up to 200. It has the main one's `task`, `payment`, `requester`, `buying`, `tuning`,
`questions`, `gold_pool`, `bans` and `deadline`, with its own keys on top, as in `rivals.acme.payment.max`.
`false` takes away a part or key that it would inherit, or the rival itself. Rivals switch on `[labour]` and `labour.choice`.
A dotted key with a new name adds a rival. If the name is nearly another's, it counts as mistyped unless `rivals.<name> = true` comes with it.

### `[schedule.<round>]`

Dotted keys that change from that round on. Anything may change but `seed`, `rounds`, `history`,
`metrics`, `[pilot]`, the schedule and a group's kind. A changed trait keeps each worker's rank in its group.
A changed `count` adds workers, or removes the latest. A rule or estimator that comes into use starts
afresh. From Python, `model.change({{...}})` does
the same between rounds, and the result's scenario has it in its schedule.

```toml
[schedule.20]
payment.threshold = 0.4
crowd.spammers.count = 30
```

## Limits

Beyond each key's own range, a scenario is refused past any of these:

{limits}

`workers` counts all who ever come. The others go by the crowd that arrivals, turnover and the
schedule lead one to expect, and a round that passes a limit all the same raises. A round holds about
40 bytes per sheet, 2 per response, and 8 per task and real question; under `choice`, 6 per response, whatever K is. An agent takes about 700 bytes.

## Output

`crowdabm run` writes a folder. `Result.save` writes the same files but the report, which is
`write_report`'s, and `Result.load` reads them back. An empty cell is a missing figure. Text that a
spreadsheet would run as a formula is stored behind an apostrophe, which `Result.load` removes.

| File | Holds |
|---|---|
| `rounds.csv` | A row per round |
| `workers.csv` | A row for everyone who was ever in the market |
| `requesters.csv` | With rivals: the columns of `rounds.csv` for each `round` and `requester`. It is `result.requesters`, which every result has. `rounds.csv` is the main requester's |
| `history.csv` | With `history = true`: `round`, `worker`, `group`, with rivals `works_for`, and that round's part of the totals and your own states, for each worker who handed in a sheet |
| `classes.csv` | For each `rule` and `class`, over the run: its `tasks`, the tasks `chosen` for it, the `right` ones, `recall` (right over tasks) and `precision` (right over chosen). It is `result.classes` |
| `summary.csv` | `mean`, `low` and `high` of each column of `rounds.csv`, for this one crowd |
| `population.csv` | With 2 or more replicates: the same over fresh crowds, and how many `crowds` logged the figure |
| `scenario.toml` | The scenario with its seed and every default. `[provenance]` has the file format (1), the versions, the replicates, and the reason for an early end |
| `report.html` | The summary and plots, in one file that works offline |

If an error, Ctrl-C or SIGTERM stops a run, its finished rounds are saved. In Python they are in the
error's `result`. A run also points out a key that is set but changes nothing in that market.

### Intervals

The seed draws one crowd, and `rounds.csv`, `workers.csv` and the plots are of that crowd. The
headline is the mean over fresh crowds, which have the seeds of a [sweep's](experiments.md) replicates.
`--replicates` sets how many. The default is 20, or as many as fit in 2 billion responses, or 1 if
that is under 5; a round also counts as 100,000, and a response that is not batched as 200. In Python,
`ca.run(scenario, replicates=20).population` has them, and the default is 1.

| Table | Its 95% interval covers | Method | It is left out |
|---|---|---|---|
| `population.csv` | The mean over all crowds that the scenario can draw | Student's over crowds, lengthened on the side of a skewed figure's tail | For a rare event: over three quarters of the values are one number |
| `summary.csv` | This crowd's mean over endless rounds | Student's over rounds. For Pc, Wilson's, or from 20 rounds the wider of the two | Also wherever a round depends on earlier ones: with labour, tuning, bans, a gold pool, a budget, arrivals, a schedule, kinds or rules that learn, your own code, or changes by hand |

Pc, `cost_per_task` and `delay` are averaged over tasks, and other figures over rounds.
[Benchmarks](benchmarks.md#intervals-and-interruptions) has the measured coverage.

### `rounds.csv`

{rounds}

### `workers.csv`

{workers}
"""


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def key_row(key, field):
    default = as_written(field.get_default(call_default_factory=True))
    limits = [
        f"{sign} {getattr(bound, name):,}".removesuffix(".0")
        for bound in field.metadata
        for name, sign in BOUNDS.items()
        if hasattr(bound, name)
    ]
    allowed = ", ".join([f"`{word}`" for word in choices(field)] or limits)
    shown = "" if default is None else f"`{format_value(default)}`"
    return [f"`{key}`", shown, allowed, " ".join(field.description.split())]


def key_table(fields):
    return table(["Key", "Default", "Allowed", "Meaning"], [key_row(*field) for field in fields])


def trait_table():
    users = {}
    for name, kind in WORKER_KINDS.items():
        for trait in settings_of(kind).values():
            users.setdefault(trait, []).append(f"`{name}`")
    rows = [
        [
            f"`{trait.name}`",
            "all" if len(names) == len(WORKER_KINDS) else ", ".join(names),
            f"`{format_value(as_written(trait.default))}`",
            trait.range,
            trait.doc,
        ]
        for trait, names in sorted(users.items(), key=lambda pair: pair[0].advanced)
    ]
    return table(["Trait", "Kinds", "Default", "Allowed", "Meaning"], rows)


def kind_table():
    rows = [[f"`{name}`", kind.__doc__] for name, kind in WORKER_KINDS.items()]
    return table(["Kind", "Behaviour"], rows)


def column_table(columns):
    rows = [[f"`{'`, `'.join(names.split(', '))}`", meaning] for names, meaning in columns.items()]
    return table(["Column", "Meaning"], rows)


def page():
    optional = [key for key in Scenario.model_fields if Scenario.optional_subtable(key)]
    elsewhere = {*optional, "crowd", "rivals", "schedule"}
    parts = {key: Scenario.subtable(key) for key in optional}
    return PAGE.format(
        keys=key_table(pair for pair in Scenario.walk() if pair[0].split(".")[0] not in elsewhere),
        group=key_table(Group.walk()),
        kinds=f"{kind_table()}\n\n{trait_table()}",
        parts="\n\n".join(
            f"### `[{key}]`\n\n{part.__doc__}\n\n{key_table(part.walk())}"
            for key, part in parts.items()
        ),
        limits=table(["What", "At most"], [[what, f"{most:,}"] for what, most in LIMITS.items()]),
        rounds=column_table(ROUNDS),
        workers=column_table(WORKERS),
    )


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page(), encoding="utf-8")
