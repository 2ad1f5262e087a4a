/** Runs `work` once the calls pause. `work` gets a test of whether it is still the latest. */
export function settled(work, milliseconds = 250) {
  let timer, latest = 0;
  return () => {
    const turn = ++latest;
    clearTimeout(timer);
    timer = setTimeout(() => work(() => turn === latest), milliseconds);
  };
}
