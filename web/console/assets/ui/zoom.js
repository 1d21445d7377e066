// Zooms and drags a graph.

const [smallest, largest] = [0.03, 1.5];

/** Returns the functions that scale the graph in a canvas, and lets a mouse drag it. */
export function zoomer(canvas) {
  let scale = 1;
  const frame = () => canvas.querySelector('.graph');
  const zoom = (wanted) => {
    const box = frame();
    if (!box) return;
    const ratio = Math.min(largest, Math.max(smallest, wanted)) / scale;
    const [x, y] = [box.clientWidth / 2, box.clientHeight / 2];
    const [left, top] = [(box.scrollLeft + x) * ratio - x, (box.scrollTop + y) * ratio - y];
    scale *= ratio;
    canvas.style.setProperty('--zoom', scale);
    box.scrollTo(left, top);
  };
  canvas.addEventListener('pointermove', ({ target, buttons, pointerType, movementX, movementY }) => {
    if (buttons === 1 && pointerType === 'mouse' && target.closest('.edges')) frame()?.scrollBy(-movementX, -movementY);
  });
  canvas.addEventListener('wheel', (event) => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    zoom(scale * (event.deltaY < 0 ? 1.15 : 1 / 1.15));
  }, { passive: false });
  return {
    by: (factor) => zoom(scale * factor),
    fit(least = smallest) {
      const box = frame();
      const { width, height } = box?.firstChild.style ?? {};
      if (box) zoom(Math.max(least, Math.min(1, (box.clientWidth - 2) / parseFloat(width), (box.clientHeight - 2) / parseFloat(height))));
    },
  };
}
