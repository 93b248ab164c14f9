// Recognises "this does not fit in the context window" by what it says, not by who says it.
// All of this reads lower-case text in which underscores have become spaces.

const EXCESS =
  /exceed|overflow|too (long|large|big|many|much)|(longer|larger|greater|more) than|reduce|shorten|(not|n't) fit|must (be|have) (<|less|at most|no more)|should be \[|limit (reached|hit)|(over|beyond|out of) (the )?(\w+ )?(limit|max|context|range)|is full|超过|超出|超长|过长/
const WINDOW =
  /context.?(length|window|size|limit|overflow)|\bn ctx\b|(max|maximum|model's) (model |prompt |input |sequence |seq )(len|length)\b|(available|model's|the) context\b(?! deadline| cancel)|上下文/
const INPUT = /\b(prompt|inputs?|messages?|conversation|history|request|payload)\b|输入/
const AMOUNT = /tokens?\b|length|too (long|large|big)|size|长度/
/** Says that it is an overflow in stating the window. */
const STATES_WINDOW = /maximum (context|prompt|input) length is \d/
/** Says it without naming the input. */
const TOO_MANY_TOKENS = /too many tokens|token (limit|count)|total (number of )?tokens/

/** Limits on one field or one file, which no compaction would cure. */
const OTHER_LIMIT =
  /\btools[[.]\d|tool calls\[|tool call id|\b(image|file|audio)s? (size|exceeds|dimensions?|is too)|too many (images|tools)/
const OUTPUT_LIMIT =
  /\bmax.?(completion |output |new )?tokens\b(?! allowed)|(output|completion) tokens? limit/
const INPUT_AMOUNT = /\b(prompt|inputs?|messages?)\b.{0,20}(tokens|length|too long)|tokens in/

export function isOverflow(words: string): boolean {
  // Nearly every error is of the type "invalid request", which is no remark on the request's size.
  const text = words.replace(/(invalid|bad) ?request/g, '')
  if (STATES_WINDOW.test(text)) return true
  if (!EXCESS.test(text) || OTHER_LIMIT.test(text)) return false
  if (OUTPUT_LIMIT.test(text) && !INPUT_AMOUNT.test(text)) return false
  return WINDOW.test(text) || TOO_MANY_TOKENS.test(text) || (INPUT.test(text) && AMOUNT.test(text))
}

const WINDOW_FIGURES = [
  /> (\d+) maximum/,
  /context limit: \d+ \+ \d+ > (\d+)/,
  /(?:context.?(?:length|window|size|limit)|n ctx|(?:max|maximum) (?:model |prompt |input |sequence |allowed )*(?:len|length))(?: is| of| only|[ :=(])+(\d+)(?!\d|\D{0,10}exceeds)/,
  /(?<!\d)(\d+) (?:tokens? )?(?:maximum context|context (?:length|window|limit))/,
  /(?:tokens allowed|\blimit|max size|maximum)(?: is| of|[ :=(])+(\d+)(?! ?(?:\d|[km]i?b))/,
  /(?:<=|less than|should be \[1,) ?(\d+)/,
]

/** A smaller figure is a count of something else. */
const SMALLEST_WINDOW = 256

/** The window that an overflow error states, in tokens. */
export function statedWindow(words: string): number | undefined {
  // A limit on characters or bytes would be taken for a window several times too large.
  if (/string too long|\d (characters|bytes)/.test(words)) return undefined
  return firstFigure(words, WINDOW_FIGURES, SMALLEST_WINDOW)
}

const OUTPUT_FIGURES = [
  /(?<!\d)(\d+) (?:in|for) the (?:completion|output)/,
  /(?<!\d)(\d+) (?:output tokens|.?max new tokens)/,
  /max (?:completion )?tokens.? is too large: (\d+)/,
  /context limit: \d+ \+ (\d+)/,
]

/** Whether the room that the settings reserve for output leaves too little for any conversation. */
export function outputCrowdsWindow(words: string): boolean {
  const window = statedWindow(words)
  const output = firstFigure(words, OUTPUT_FIGURES, 1)
  return window !== undefined && output !== undefined && output > window * 0.75
}

function firstFigure(words: string, patterns: RegExp[], least: number): number | undefined {
  const text = words.replace(/(?<=\d),(?=\d{3}\b)/g, '')
  return patterns.map((pattern) => Number(pattern.exec(text)?.[1])).find((n) => n >= least)
}
