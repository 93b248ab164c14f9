# Prints the machine's readings if one of them looks bad, and nothing otherwise. While an incident is
# open its first argument is 1, and it always prints, so that the agent can see when that is over.
set -euo pipefail
disks=$(df -P -l | awk '$1 ~ "^/dev/" && $1 !~ /loop/ { print $6 " is " $5 " full" }')
load=$(LC_ALL=C uptime | awk '{ print int($NF) }')
processors=$(getconf _NPROCESSORS_ONLN)

if [ -n "${1:-}" ] || ((load > 4 * processors)) || grep -qE ' (9[1-9]|100)% full' <<<"$disks"; then
  echo "$disks"
  echo "The load over 15 minutes is $load, on $processors processors."
fi
