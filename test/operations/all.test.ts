// One file to run, so that the server's code is loaded once.
import './interfaces.ts'
import './storage.ts'
import './telemetry.ts'
