// Draws the result over the feed's network. Leaflet reads a string as HTML, so all text goes in as elements.
const data = JSON.parse(document.getElementById("data").textContent);
const many = data.features.length > 2000;
// The legend leaves the page's flow first, or Leaflet would measure the map too small.
const legend = document.getElementById("legend");
legend?.remove();
const map = L.map("map", { preferCanvas: many, zoomSnap: 0.25, maxZoom: 19 });

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function shown(value) {
  if (typeof value === "number") return String(Number(value.toFixed(Math.abs(value) < 1 ? 4 : 2)));
  return value === null ? "" : typeof value === "string" ? value : JSON.stringify(value);
}

function details(properties) {
  const table = element("table", "");
  for (const [name, value] of properties) {
    table.insertRow().append(element("th", name), element("td", /(^|_)(lat|lon)$/.test(name) ? value : shown(value)));
  }
  return table;
}

function style({ geometry, colour }) {
  if (geometry.type.endsWith("Point")) {
    return { radius: many ? 4 : 6, color: "#222", weight: 1, fillColor: colour, fillOpacity: 1 };
  }
  return geometry.type.endsWith("Polygon")
    ? { color: "#444", weight: 1, fillColor: colour, fillOpacity: 0.5 }
    : { color: colour, weight: 4, opacity: 0.9 };
}

const result = L.geoJSON(data.features, {
  style,
  pointToLayer: (feature, position) => L.circleMarker(position),
  onEachFeature(feature, layer) {
    if (feature.label) layer.bindTooltip(() => element("span", feature.label), { sticky: true });
    layer.bindPopup(() => details(feature.fields));
  },
});
map.fitBounds(result.getBounds(), { padding: [30, 30], maxZoom: 16 });

map.createPane("network").style.zIndex = 300;
const behind = { renderer: L.canvas({ pane: "network" }), interactive: false, color: "#c8c8c8" };
const network = L.layerGroup([
  L.polyline(data.network, { ...behind, weight: 1.5 }),
  ...data.stops.map((position) => L.circleMarker(position, { ...behind, radius: 2, stroke: false, fillOpacity: 1 })),
]).addTo(map);
result.addTo(map);

// Nothing is fetched until the reader ticks the box.
const streets = L.tileLayer(`${data.tileHost}/{z}/{x}/{y}.png`, {
  maxZoom: 19,
  opacity: 0.6,
  attribution: '© <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors',
});
L.control.layers({}, { "Whole network": network, "Base map (online)": streets }, { collapsed: false }).addTo(map);
L.control.scale().addTo(map);

if (legend) {
  L.DomEvent.disableScrollPropagation(legend);
  Object.assign(L.control({ position: "bottomright" }), { onAdd: () => legend }).addTo(map);
}
