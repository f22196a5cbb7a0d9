"""WiSign (Shang and Wu, IEEE MASS 2017): two amplitude features and staged polynomial SVMs."""
