#!/usr/bin/env bash
# This result is written first, so that there is one whatever happens. A finished run replaces it.
root=${AUTOGRADER:-/autograder}
mkdir -p "$root/results"
cat > "$root/results/results.json" <<'JSON'
{
  "score": 0,
  "output": "The autograder stopped before it had a result, so this is not your mark. Submit again, and tell your instructor if this message comes back.",
  "output_format": "text",
  "leaderboard": []
}
JSON
NETGOLF_HOME=$root/source/cache "$root/source/python/bin/python" -I -m netgolf.leaderboard.gradescope.autograder "$root" \
    || echo "netgolf ended with status $?. If that is 137, it ran out of memory."
