"""GP-Sarsa with transfer between speakers (Casanueva et al. 2015). Equation numbers are the paper's."""
