/** A swarm of sprites that the graphics card moves by itself. */
import {
    InstancedBufferAttribute,
    InstancedBufferGeometry,
    Mesh,
    PlaneGeometry,
    ShaderMaterial,
    type IUniform,
} from "three";

export interface ParticleOptions {
    count: number;
    uniforms: Record<string, IUniform<number>>;
    /**
     * GLSL that sets `vec3 offset` (from the swarm's origin, along the world's axes), `vec2 size`
     * and `vec4 tint`, given `float rank` (0 to 1, in drawing order) and a random `vec4 seed`.
     */
    motion: string;
    /** GLSL that sets `float cover`, given `vec2 spot` (-1 to 1). */
    sprite: string;
}

export function particles({ count, uniforms, motion, sprite }: ParticleOptions): Mesh {
    const square = new PlaneGeometry(2, 2);
    const seeds = Float32Array.from({ length: 4 * count }, () => Math.random());
    const geometry = new InstancedBufferGeometry()
        .setIndex(square.index)
        .setAttribute("position", square.getAttribute("position"))
        .setAttribute("seed", new InstancedBufferAttribute(seeds, 4));
    geometry.instanceCount = count;

    const vertexShader = /* glsl */ `
        ${Object.keys(uniforms)
            .map((name) => `uniform float ${name};`)
            .join("\n")}
        attribute vec4 seed;
        varying vec2 spot;
        varying vec4 tint;
        void main() {
            float rank = float(gl_InstanceID) / ${count}.0;
            vec3 offset;
            vec2 size;
            ${motion}
            spot = position.xy;
            vec4 centre = viewMatrix * vec4(modelMatrix[3].xyz + offset, 1.0);
            gl_Position = projectionMatrix * (centre + vec4(spot * size, 0.0, 0.0));
        }`;
    const fragmentShader = /* glsl */ `
        varying vec2 spot;
        varying vec4 tint;
        void main() {
            float cover;
            ${sprite}
            gl_FragColor = vec4(tint.rgb, tint.a * cover);
        }`;

    const mesh = new Mesh(
        geometry,
        new ShaderMaterial({
            uniforms,
            vertexShader,
            fragmentShader,
            transparent: true,
            depthWrite: false,
        }),
    );
    mesh.frustumCulled = false;
    // The geometry is not where the sprites are, so there is nothing to point at.
    mesh.raycast = () => undefined;
    return mesh;
}
