"""The five agents: planner, safety inspector, tool simulator, attacker and evaluator."""
