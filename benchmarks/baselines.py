"""Whether standard RL can solve the task when it is given enough experience.

python benchmarks/baselines.py
"""

import gymnasium as gym
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

import homeservice_env  # noqa: F401
import leaderboard

ID = "HomeService-spk07-asr150"

if __name__ == "__main__":
    torch.set_num_threads(1)
    for seed in range(3):
        model, test = PPO("MlpPolicy", gym.make(ID), seed=seed), Monitor(gym.make(ID, split="test"))
        model.learn(100_000 // model.n_steps * model.n_steps)
        test.reset(seed=seed)
        reward = evaluate_policy(model, test, 3000)[0]
        print(f"unmodified PPO, seed {seed}: {reward:.2f} after {model.num_timesteps:,} steps", flush=True)
    for agent in ("threshold", "maskable-ppo", "dqn"):
        result = leaderboard.evaluate(agent, env=ID, dialogues=50_000)
        finals = [row["reward"] for row in result.rows if row["dialogues"] == 50_000]
        print(f"{agent} after 50,000 dialogues: {result.final:.2f}, by seed {finals}", flush=True)
