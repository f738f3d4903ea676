"""A search for settings that drops poor trials early. It needs: pip install optuna

Add --tiny for a quick look.
"""

import sys

import optuna

import yukon_agents as agents

STEPS, DEALS, TRIALS = (32_768, 50, 6) if "--tiny" in sys.argv else (1_000_000, 1_000, 30)


def objective(trial: optuna.Trial) -> float:
    def report(steps: int, win_rate: float) -> None:
        trial.report(win_rate, steps)
        if trial.should_prune():
            raise optuna.TrialPruned

    run = agents.train(
        game="alaska",
        learning_rate=trial.suggest_float("learning_rate", 1e-5, 1e-2, log=True),
        width=trial.suggest_categorical("width", [32, 64, 128]),
        steps=STEPS,
        validate_every=STEPS // 4,
        validation_deals=DEALS,
        on_validation=report,
        closing="none",
    )
    return float(run.to_frame()["validation_win_rate"].max())


study = optuna.create_study(direction="maximize", pruner=optuna.pruners.MedianPruner(2))
study.optimize(objective, n_trials=TRIALS, n_jobs=2)
pruned = study.get_trials(states=[optuna.trial.TrialState.PRUNED])
print(f"Best of {TRIALS} trials, with {len(pruned)} pruned: {study.best_params}")
