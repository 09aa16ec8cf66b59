/** A line of text that floats over a point of the world. */
import type { Color } from "three";
import { CSS2DObject } from "three/addons/renderers/CSS2DRenderer.js";

export class Tag extends CSS2DObject {
    constructor() {
        super(document.createElement("div"));
        this.element.className = "tag";
        this.center.set(0.5, 1);
    }

    write(text: string, color: Color): void {
        this.element.textContent = text;
        this.element.style.setProperty("--color", color.getStyle());
    }
}
