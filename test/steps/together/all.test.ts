// One test file, because loading the server costs more than most of these tests do.
import './messages.ts'
import './signals.ts'
import './spawning.ts'
import './tasks.ts'
