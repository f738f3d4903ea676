"""MaskablePPO as it comes. `yukon train` learns much faster, because it scores moves."""

from sb3_contrib import MaskablePPO

from yukon_agents import SolitaireVecEnv

envs = SolitaireVecEnv("yukon", 64, reward="progress")
model = MaskablePPO("MlpPolicy", envs, n_steps=32, batch_size=512, n_epochs=2, seed=0)
model.learn(10_000)
model.save("model.zip")
print("Next: yukon evaluate --game yukon --agent model.zip --allow-pickle --count 100")
