"""Choose trials and run one: the space, the recipes, the planner and pruning."""
