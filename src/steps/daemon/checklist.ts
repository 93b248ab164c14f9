const COMMENT = /<!--(?:(?!<!--)[^])*?-->/g
const BARE_LINE = /^#+ .*$|^[ \t]*[-*+](?: \[[ xX]?\])?[ \t]*$/gm

/** Headings, comments and bullets with nothing after them are a template that nobody filled in. */
export function isEmpty(checklist = ''): boolean {
  return checklist.replace(COMMENT, '').replace(BARE_LINE, '').trim() === ''
}
