// Read when the console is built, so a fork's names need no request.
export { command, folder, product } from '../../config.json'

export const logo = `${import.meta.env.BASE_URL}logo.svg`
