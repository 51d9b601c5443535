// The search box, the table and the chosen series' plot. listing.hpp writes the data.
'use strict';
(() => {
  const here = document.currentScript;
  const data = JSON.parse(here.previousElementSibling.textContent);

  function fill(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children); // strings become text nodes, never markup
    return node;
  }
  const html = (tag, attributes = {}, ...children) =>
    fill(document.createElement(tag), attributes, children);
  const svg = (tag, attributes = {}, ...children) =>
    fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

  const digits = (most) => new Intl.NumberFormat('en', { maximumSignificantDigits: most }).format;
  const [rough, fine] = [digits(3), digits(10)];
  const extreme = (x) => x !== 0 && (Math.abs(x) >= 1e12 || Math.abs(x) < 1e-6);
  const exact = (x) => (extreme(x) ? x.toExponential(3) : fine(x));
  const amount = (x) => (extreme(x) ? exact(x) : Math.abs(x) < 100 ? rough(x) : fine(Math.round(x)));
  const ratio = (x) => (x < data.largestRatio ? x.toFixed(2) : `${data.largestRatio}+`);
  const percent = (x) => `${Math.round(100 * x)}%`;
  const bias = (x) => (x >= 10 ? 'over +999%' : (x >= 0.005 ? '+' : '') + percent(x));

  const columns = [
    { name: 'series', hint: 'its key' },
    { name: 'status', hint: 'only an ok series has nets of its own' },
    { name: 'size', hint: 'the mean absolute value of its latest steps', format: amount },
    { name: 'forecast', hint: 'the mean of its forecasts', format: amount },
    { name: data.metric, hint: 'the error in the backtest', format: amount },
    { name: 'vs naive', hint: "that error over the better naive forecast's", format: ratio },
    { name: 'vs average', hint: "that error over a recent average's", format: ratio },
    { name: 'coverage', hint: "of the backtest's values by the 80% interval", format: percent },
    { name: 'bias', hint: "the backtest's total against the actual one", format: bias },
  ];
  const series = data.series.map((row, i) => ({
    cells: row.slice(0, columns.length),
    lines: row.slice(columns.length),
    runs: data.runs[i],
    words: `${row[0]} ${row[1]}`.toLowerCase(),
  }));

  /** Round values that span `low` to `high`. */
  function levels(low, high) {
    const least = (high - low) / 5;
    const unit = 10 ** Math.floor(Math.log10(least));
    const step = unit * [1, 2, 5, 10].find((times) => times * unit >= least * 0.999);
    const first = Math.floor(low / step);
    return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, i) => (first + i) * step);
  }

  /** The places of each stretch of known values. */
  function stretches(values) {
    const all = [];
    values.forEach((value, i) => {
      if (value === null) return;
      if (i === 0 || values[i - 1] === null) all.push([]);
      all.at(-1).push(i);
    });
    return all;
  }

  const figure = html('figure', { id: 'chosen' });

  function plot({ cells, lines, runs }) {
    const heading = html('h3', {}, cells[0]);
    const times = runs.flatMap(([first, count]) => data.times.slice(first, first + count));
    const values = lines.map(([start, ...rest]) => times.map((_, i) => rest[i - start] ?? null));
    const all = values.flat().filter((value) => value !== null);
    if (all.length === 0) {
      figure.replaceChildren(heading, html('figcaption', {}, 'It has no data.'));
      return;
    }
    const low = all.reduce((a, b) => Math.min(a, b));
    const high = all.reduce((a, b) => Math.max(a, b));
    const ticks = levels(low, high > low ? high : low + (Math.abs(low) / 10 || 1));
    const [width, height, top, bottom] = [1080, 260, 10, 234];
    const left = 20 + 7 * Math.max(...ticks.map((tick) => exact(tick).length));
    const pitch = (width - 20 - left) / times.length;
    const x = (i) => left + (i + 0.5) * pitch;
    const y = (value) => bottom - ((value - ticks[0]) / (ticks.at(-1) - ticks[0])) * (bottom - top);
    const label = `${data.target} of ${cells[0]}`;
    const image = svg('svg', { viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': label });
    const path = (kind, d) => image.appendChild(svg('path', { class: kind, d }));
    const upright = (i) => `M${x(i)},${top}V${bottom}`;

    for (const tick of ticks) {
      path('rule', `M${left},${y(tick)}H${width - 20}`);
      image.append(svg('text', { x: left - 7, y: y(tick) + 4, 'text-anchor': 'end' }, exact(tick)));
    }
    const stride = Math.ceil((7 * times.at(-1).length + 50) / pitch);
    for (let i = Math.floor(stride / 2); i + Math.floor(stride / 3) < times.length; i += stride) {
      path('rule', upright(i));
      image.append(svg('text', { x: x(i), y: bottom + 18, 'text-anchor': 'middle' }, times[i]));
    }
    let end = -1;
    for (const [, count] of runs.slice(0, -1)) path('cut', upright((end += count)));

    const kinds = [
      ['actual', values[0]],
      ['backtest', ...values.slice(1, 4)],
      ['forecast', ...values.slice(4)],
    ].filter(([, middle]) => middle.some((value) => value !== null));
    for (const [kind, middle, lower, upper] of kinds) {
      const along = (line, places) => places.map((i) => `${x(i)},${y(line[Math.round(i)])}`);
      for (const places of lower ? stretches(lower) : []) {
        // A lone step's band needs a width.
        const wide = places.length > 1 ? places : [places[0] - 0.4, places[0] + 0.4];
        path(`band ${kind}`, `M${along(lower, wide)} ${along(upper, wide).reverse()}z`);
      }
      for (const places of stretches(middle)) {
        path(`${places.length > 1 ? 'line' : 'dots'} ${kind}`, `M${along(middle, places)}h0`);
      }
    }

    // The legend doubles as the readout of the step under the pointer.
    const caption = html('figcaption');
    const pointer = path('pointer', '');
    function read(i) {
      const entries = kinds.map(([kind, middle, lower, upper]) => {
        let text = `\u2501 ${kind}`;
        if (middle[i] != null) text += ` ${exact(middle[i])}`;
        if (lower?.[i] != null) text += ` (${exact(lower[i])} to ${exact(upper[i])})`;
        if (lower && !times[i]) text += ', with its 80% interval';
        return html('span', { class: kind }, text);
      });
      caption.replaceChildren(...entries, times[i] ?? '');
      pointer.setAttribute('d', times[i] ? upright(i) : '');
    }
    image.addEventListener('pointermove', (event) => {
      const box = image.getBoundingClientRect();
      read(Math.floor((((event.clientX - box.left) * width) / box.width - left) / pitch));
    });
    image.addEventListener('pointerleave', () => read(-1));
    read(-1);
    figure.replaceChildren(heading, image, caption);
  }

  const search = html('input', { id: 'search', type: 'search', placeholder: 'Key or status' });
  search.setAttribute('aria-label', 'Search the series');
  const count = html('span', { id: 'count', role: 'status' });
  const body = html('tbody');
  const heads = columns.map(({ name, hint, format }, c) => {
    const head = html('th', { title: hint, class: format ? 'n' : '' }, html('button', {}, name));
    head.addEventListener('click', () => sort(c));
    return head;
  });
  const table = html('table', {}, html('thead', {}, html('tr', {}, ...heads)), body);
  const list = html('div', { id: 'list', class: 'table' }, table);
  let found = [];
  let chosen = null;

  function choose(one) {
    chosen = one;
    body.querySelector('[aria-current]')?.removeAttribute('aria-current');
    body.rows[found.indexOf(one)]?.setAttribute('aria-current', 'true');
    plot(one);
  }

  /** Rows are made as they scroll into view, since thousands would slow each keystroke. */
  function extend() {
    for (const one of found.slice(body.rows.length, body.rows.length + 100)) {
      const cells = one.cells.map((value, c) => {
        const { format } = columns[c];
        if (format) return html('td', { class: 'n' }, value === null ? '' : format(value));
        return html('td', {}, c === 0 ? html('button', {}, value) : value);
      });
      const row = html('tr', one === chosen ? { 'aria-current': 'true' } : {}, ...cells);
      row.addEventListener('click', () => choose(one));
      body.append(row);
    }
  }

  function show() {
    const query = search.value.trim().toLowerCase();
    const words = query.split(/\s+/);
    found = series.filter((one) => words.every((word) => one.words.includes(word)));
    count.textContent = `${found.length} of ${series.length} series`;
    body.replaceChildren();
    list.scrollTop = 0;
    extend();
    const named = found.find((one) => one.cells[0].toLowerCase() === query);
    if (found.length > 0) choose(named ?? found[0]);
  }

  /** Numbers start from the largest and texts from A. Empty cells always come last. */
  function sort(c) {
    const before = heads[c].getAttribute('aria-sort');
    const rising = before ? before === 'descending' : !columns[c].format;
    for (const head of heads) head.removeAttribute('aria-sort');
    heads[c].setAttribute('aria-sort', rising ? 'ascending' : 'descending');
    const order = columns[c].format
      ? (a, b) => a - b
      : new Intl.Collator('en', { numeric: true }).compare;
    series.sort(({ cells: { [c]: a } }, { cells: { [c]: b } }) =>
      a === null || b === null ? (a === null) - (b === null) : rising ? order(a, b) : order(b, a),
    );
    show();
  }

  search.addEventListener('input', show);
  list.addEventListener('scroll', () => {
    if (list.scrollTop + 2 * list.clientHeight > list.scrollHeight) extend();
  });
  list.addEventListener('keydown', (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const next = step && body.rows[found.indexOf(chosen) + step];
    if (!next) return;
    event.preventDefault();
    next.click();
    next.querySelector('button').focus();
  });
  here.after(figure, search, count, list);
  sort(2);
})();
