# Prints the disks that are over 90% full. While an incident is open, the first argument is 1, and
# it prints them all, so that the agent can see that the incident is over.
set -euo pipefail
df -P -l | awk -v open="${1:-}" '$1 ~ "^/dev/" && $1 !~ /loop/ && (open || $5 + 0 > 90)'
