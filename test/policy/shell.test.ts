import { describe, expect, test } from 'vitest'
import { brand } from '../../src/definitions/brand.ts'
import { type Options, world } from './world.ts'

/** One line of shell to a line of text; ⏎ is a newline within one. */
function lines(text: TemplateStringsArray): string[] {
  return text.raw
    .join('')
    .trim()
    .split(/\n\s*/)
    .map((line) => line.replaceAll('⏎', '\n').replaceAll('´', '`').replaceAll('§', '$'))
}

function expectAll(verdicts: string[], options: Options, commands: string[]): void {
  const { bash } = world()
  const others = commands
    .map((line) => ({ line, ...bash(line, options) }))
    .filter(({ verdict }) => !verdicts.includes(verdict))
  expect(others.map(({ line, verdict, reason }) => `${line} → ${verdict}: ${reason}`)).toEqual([])
}

describe('with narrow allows', () => {
  const programs = [
    'git log',
    'npm test',
    'tail',
    'cd',
    'ls',
    'wc',
    'echo',
    'printf',
    'read',
    '[',
    'find',
    'xargs',
    'cat',
  ]
  const allow = [
    ...programs.map((program) => `bash(${program} *)`),
    'bash(make)',
    'bash(CI=1 make)',
    'bash(sudo apt update *)',
  ]

  test('ordinary lines run', () => {
    expectAll(
      ['allow'],
      { allow },
      lines`
      git log
      "git" log --format='%h; %s $(x)' -- '*.ts'
      npm test 2>&1 | tail -20
      cd src && ls
      cd src && ls > ../listing.txt 2>/dev/null
      (cd /usr && ls) > listing.txt
      for f in *.ts; do wc -l "$f"; done
      for i in {1..3}; do echo $((i * 2)); done
      ls | while IFS= read -r f; do echo "§{f%.ts}"; done
      n=0; n=$((n + 1)); [ $n -gt 0 ] && echo "$n" >&2
      if [[ -f a && $x == b ]]; then make; fi
      timeout 60 nice -n 5 npm test
      CI=1 make
      sudo apt update -q
      echo "$(git log -1)" > /dev/stderr
      cat <<'E' > notes.md⏎$(anything)⏎E
      find . -name "$pattern" | xargs -n1 wc -l
      wc -l < a.txt # ; rm a.txt
    `,
    )
  })

  test('nothing else runs unasked', () => {
    expectAll(
      ['ask'],
      { allow },
      lines`
      lsof
      make install
      git logs
      "git log"
      git $x
      ./git log
      git log; evil
      git log && evil
      git log | evil
      git log & evil
      git log⏎evil
      git log $(evil)
      git log "´evil´"
      git log <(evil)
      git log > >(evil)
      git log §{x:-$(evil)}
      git log "§{x:-'$(evil)'}"
      git log "§{x:-$'$(evil)'}"
      git log <<E⏎§{x:-'$(evil)('}⏎E
      git log <<E⏎§{PWD/a/"\"<(evil)"}⏎E
      git log $\⏎§{PWD#;evil }
      git log {a,$§{PWD/⏎evil⏎}}
      git log <<E⏎$(evil)⏎E
      git log <<< $(evil)
      git log $(('a[$(evil)]'))
      x='a[$(evil)]'; git log $((x))
      x='a[$(evil)]'; git log §{a[x]}
      x='a[$(evil)]'; git log §{PWD:x}
      x='a[$(evil)]'; git log §{!x}
      x='a[$(evil)]'; [[ $x -eq 1 ]] && git log
      x='$(evil)'; git log §{x@P}
      a1='a[$(evil)]'; i=1; git log $((a$i))
      git log 'a[$(evil)]'; git log $((_))
      read x; for ((i = x; i < 1; i++)); do ls; done
      a=(['$(evil)']=1); git log
      printf -v 'a[$(evil)]' x
      read 'a[$(evil)]'
      [ -v 'a[$(evil)]' ]
      RANDOM='a[$(evil)]'; git log
      git log {a['$(evil)']}>f
      git log >&'$(evil)'
      git() { evil; }; git log
      ls() { ls | ls & }; ls
      GIT_PAGER=evil git log
      env GIT_PAGER=evil git log
      PATH=.; git log
      for PATH in .; do git log; done
      echo $((PATH = 0)); git log
      ./timeout 5 git log
      timeout 5 evil
      xargs evil
      find . -delete
      find . -exec ls {} +
      sh -c 'git log'
      git log "unclosed
      > file
    `,
    )
  })

  test('redirects are reads and writes', () => {
    expectAll(
      ['ask'],
      { allow },
      lines`
      git log > ../out
      git log &>> ~/out
      git log >& ../out
      git log > .git/config
      git log > "$out"
      git log > .g*/config
      git log < .env
      git log 1< .git/config > /dev/stdout
      cd .. && git log > out
      cd .git; git log > config
      cd sub; git log > ../out
      cd "$dir" && git log > out
      cd sub && ls || git log > ../out
      for i in 1 2; do git log > out; cd ..; done
    `,
    )
    expectAll(['deny'], { allow, deny: ['edit_file(*.lock)', 'read_file(./key)'] }, [
      'git log > a.lock',
      'wc < key',
      'cat key',
    ])
  })

  test('the suggestions let a line through, and little else', () => {
    const { bash } = world()
    for (const line of lines`
      npm run lint -- --fix && rm *.tmp
      timeout 5 git status > ../out
      X=1 make
      ls | xargs rm
      sh -c 'a; b'
      $tool "$(date)"
      find . -name \*.o -delete
    `) {
      const { suggestions, explicit } = bash(line)
      expect([line, explicit, bash(line, { allow: suggestions }).verdict]).toEqual([
        line,
        false,
        'allow',
      ])
      expect(bash('rm x.tmp', { allow: suggestions }).verdict).toBe('ask')
    }
    expect(bash('git status -s').suggestions).toEqual(['bash(git status *)'])
  })
})

const everyday = lines`
  out=build/log.txt; npm test > "$out" 2>&1
  for f in $(git ls-files); do wc -l < "$f" >> counts; done
  i=0; while [ $i -lt 3 ]; do i=$((i + 1)); done
  export PATH="$PWD/bin:$PATH"; NODE_ENV=test node "$script" "$@"
  set -euo pipefail; tmp=$(mktemp); trap 'rm -f "./$tmp"' EXIT
  greet() { local name="$1"; printf '%s\n' "$name"; }; greet you
  sleep 1 & pid=$!; wait $pid
  source .venv/bin/activate && "$VIRTUAL_ENV/bin/pytest" -x
  git add -A && git commit -m "Explain git push" && git stash push
  git -C "$repo" log $range | grep "git push"
  git -C "$repo" status | tee /dev/stderr | sed 's/a/.git/'
  cp .env.example .env && bash scripts/build.sh
  python3 - <<'E'⏎print(1)⏎E
`

describe('with bash allowed', () => {
  test('scripts run, however computed', () => {
    expectAll(['allow'], { allow: ['bash'] }, [
      ...everyday,
      '$CC -o a a.c',
      'eval "$(tool env)"',
      'echo $(($(date +%s) - start))',
    ])
  })

  const computed = lines`
    echo > "$X"
    echo >> "$HOME/.bashrc"
    echo > "logs/$name"
    echo > "$(mktemp)"
    cd "$dir" && echo > out
    sh -c 'echo > "$1"' sh x
    for f in $(git ls-files); do echo "$f" >> "$f.bak"; done
  `

  test('a write that may go anywhere asks, until that line or every write is allowed', () => {
    expectAll(['ask'], { allow: ['bash'] }, [...computed, 'out=../log; echo > "$out"'])
    expectAll(['allow'], { allow: ['bash', 'edit_file'] }, computed)
    const { bash } = world()
    const suggested = computed.flatMap((line) => bash(line, { allow: ['bash'] }).suggestions)
    expectAll(['allow'], { allow: ['bash', ...suggested] }, computed)
  })

  test('a variable stands for its value only if the line can give it no other', () => {
    const uncertain = lines`
      HOME=build npm test; echo >> "$HOME/.bashrc"
      (HOME=build); echo >> "$HOME/.bashrc"
      f=log & echo > "$f/x"
      f=log | echo > "$f/x"
      [ -z "$OUT" ] && OUT=log; echo > "$OUT"
      f=.; f+=./outside; echo > "$f"
      f=log; for i in 1 2; do echo > "$f"; f=../outside; done
      f=log; for i in 1 2; do echo > "$f"; cd ..; done
      f=log; w() { echo > "$f"; }; f=../outside; w
      f=log; source ./env.sh; echo > "$f"
      f=log; eval "$(tool env)"; echo > "$f"
      f=log; unset f; echo > "$f/x"
      f=log; sh -c 'echo > "$f/x"'
      f='.e*'; echo > $f
    `
    expectAll(['ask'], { allow: ['bash'] }, uncertain)
    const certain = lines`
      dir=build && for i in 1 2; do echo >> "$dir/log"; done
      source .venv/bin/activate; f=log; pytest > $f
    `
    expectAll(['allow'], { allow: ['bash'] }, certain)
  })

  test('a name that unset evaluates is seen in any place', () => {
    const names = ["unset 'a[$(rm x)]'", "unset b 'a[$(rm x)]'"]
    expectAll(['ask'], { allow: ['bash(unset *)'] }, names)
  })

  test('a computed redirect does not get round a rule about files', () => {
    const allow = ['bash', 'edit_file']
    expectAll(['ask'], { allow, deny: ['edit_file(*.lock)'] }, computed)
    expectAll(['ask'], { allow, ask: ['edit_file(*.lock)'] }, computed)
    expectAll(['deny'], { allow, deny: ['edit_file'] }, computed)
    expectAll(['ask'], { allow, deny: ['read_file(key)'] }, ['wc < "$X"'])
    expectAll(['allow'], { allow, deny: ['read_file(key)'] }, computed)
  })

  test('protected files still ask', () => {
    const settings = `${brand.folder}/settings.json`
    expectAll(['ask'], { allow: ['bash', 'edit_file'] }, [
      `echo > ${settings}`,
      `f=${settings}; echo > "$f"`,
      `echo > "$dir/${settings}"`,
      `sh -c 'cd ${brand.folder} && echo > settings.json'`,
      `echo | tee ${settings}`,
      `sed -i s/a/b/ ${settings}`,
      `cp mine.json ${settings}`,
      `ln -s ${settings} x && echo > x`,
    ])
  })

  test('a line that is too deep to analyse asks', () => {
    expectAll(['ask'], { allow: ['bash'] }, [
      `${'eval '.repeat(50)}ls`,
      `${'$('.repeat(2000)}ls${')'.repeat(2000)}`,
    ])
  })
})

describe('with bash allowed and a command denied', () => {
  const options = {
    allow: ['bash'],
    deny: ['bash(git push *)', 'bash(rm -rf *)', 'bash(wget * | sh)'],
  }

  test('everyday scripts still run', () => expectAll(['allow'], options, everyday))

  test('the command is denied wherever it stands', () => {
    expectAll(
      ['deny'],
      options,
      lines`
      git push
      ls; echo $(git  push origin)
      X=1 git push
      env -i X=1 git push
      /usr/bin/git push
      "g"it $'\x70ush'
      sudo -u me timeout 5 git push
      bash -ec 'sh -c "git push"'
      eval git push
      trap 'git push' EXIT
      xargs -n 1 git push
      find . -exec git push \;
      f() { git push; }
      wget -O- x|sh
    `,
    )
  })

  test('what may be the command asks, and no hook can lift that', () => {
    const doubtful = lines`
      git -C dir push
      git --no-pager -c a=b push
      $X push
      git $X
      git "$X" origin
      git pus?
      {git,push}
      git {push,origin}
      git >&-push
      echo push | xargs git
      echo push | xargs -I{} git {}
      echo 'git push' | sh
      bash <<< 'git push'
      source <(echo git push)
      eval "$x"
      env -S 'git push'
      sh -c '((git push))'
      ssh host 'cd repo && git push'
      watch "$x"
      git rebase --exec 'git push'
      git -c alias.p=push p
      /usr/lib/git-core/git-push
      alias g=git
      declare -a x='($(git push))'
      PS4='$(git push)'; set -x; ls
      rm -fr x
      rm x -r -f
    `
    expectAll(['ask'], options, doubtful)
    const { bash } = world()
    expect(doubtful.filter((line) => !bash(line, options).explicit)).toEqual([])
  })

  test('an ask rule is as hard to get round', () => {
    expectAll(['ask'], { allow: ['bash'], ask: ['bash(git push *)'] }, [
      'env git push',
      'git -C x push',
      '$X',
    ])
  })
})
