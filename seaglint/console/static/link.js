// The WebSocket to the daemon. It sends the token, answers each parcel, and reconnects by itself.

const WRONG_TOKEN = 4401;
const TOO_MANY = 1013;
const RETRY_S = 1;
const STUCK_S = 10;

export const now = () => performance.now() / 1000;

export class Link {
  #socket = null;
  #active = -Infinity;
  token = "";
  refused = false;
  full = false;

  /** `take(items)` gets each parcel, and `answer()` gives the reply to it. */
  constructor(take, answer, onClose) {
    Object.assign(this, { take, answer, onClose });
  }

  get open() {
    return this.#socket?.readyState === WebSocket.OPEN;
  }

  /** Call it often. A connection that has fallen silent may never close, so it is replaced too. */
  maintain() {
    if (!this.refused && now() - this.#active > (this.#socket ? STUCK_S : RETRY_S)) this.connect();
  }

  connect() {
    this.#socket?.close();
    const socket = new WebSocket(new URL("live", location.href).href.replace(/^http/, "ws"));
    this.#socket = socket;
    this.#active = now();
    this.refused = false;
    socket.binaryType = "arraybuffer";
    let asked;
    const send = (text) => {
      asked = now();
      if (socket.readyState === WebSocket.OPEN) socket.send(text);
    };
    socket.onopen = () => send(this.token);
    socket.onmessage = async ({ data }) => {
      if (socket !== this.#socket) return;
      this.#active = now();
      this.full = false;
      await this.take(unpack(data, asked));
      send(JSON.stringify(this.answer()));
    };
    socket.onclose = ({ code }) => {
      if (socket !== this.#socket) return;
      this.#socket = null;
      this.refused = code === WRONG_TOKEN;
      this.full = code === TOO_MANY;
      this.onClose();
    };
  }
}

/** An item's age counts from when it was asked for, so that one held up on the way does not look new. */
function unpack(buffer, asked) {
  const length = new DataView(buffer).getUint32(0);
  const items = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  let offset = 4 + length;
  for (const item of items) {
    item.at = asked - item.age_s;
    if (item.bytes) item.image = new Blob([new Uint8Array(buffer, offset, item.bytes)]);
    offset += item.bytes;
  }
  return items;
}
