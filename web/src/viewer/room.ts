/** An environment's `space`: its box, its colours and the floor that is drawn for it. */
import { Box3, BoxGeometry, Color, Mesh, MeshLambertMaterial, Vector3 } from "three";
import { asList, asText, asVec3, type ValueMap } from "../client/value";
import { DEFAULT_SKY } from "./sky";

const FLOOR_THICKNESS_M = 0.4;
/** Wider than the fog lets anyone see. */
const OPEN_FLOOR_M = 1000;

export class Room {
    readonly title: string;
    readonly skyColor: Color;
    readonly spawn: Vector3;
    readonly neighbours: string[];
    readonly floorY: number;
    readonly floor: Mesh<BoxGeometry, MeshLambertMaterial>;
    /** None when it is unbounded. */
    readonly box: Box3 | undefined;

    constructor(
        readonly name: string,
        space: ValueMap,
    ) {
        const vector = (key: string) => new Vector3(...(asVec3(space[key]) ?? [0, 0, 0]));
        const [min, max] = [vector("min"), vector("max")];
        this.box = min.equals(max) ? undefined : new Box3(min, max);
        this.title = asText(space.title, name);
        this.skyColor = new Color(DEFAULT_SKY).setStyle(asText(space.sky_color, DEFAULT_SKY));
        this.spawn = vector("spawn");
        this.neighbours = asList(space.neighbours).filter((item) => typeof item === "string");
        this.floorY = min.y;

        const size = this.box?.getSize(new Vector3()) ?? new Vector3().setScalar(OPEN_FLOOR_M);
        const material = tiles(asText(space.floor_color, "#d8d2c6"));
        this.floor = new Mesh(new BoxGeometry(size.x, FLOOR_THICKNESS_M, size.z), material);
        this.floor.position.lerpVectors(min, max, 0.5).setY(this.floorY - FLOOR_THICKNESS_M / 2);
        this.floor.receiveShadow = true;
    }

    /** At any height. */
    covers({ x, z }: Vector3): boolean {
        return this.box?.containsPoint(new Vector3(x, this.floorY, z)) ?? true;
    }

    dispose(): void {
        this.floor.removeFromParent();
        this.floor.geometry.dispose();
        this.floor.material.dispose();
    }
}

/** Metre squares, worked out for each pixel so that they stay sharp at any angle. */
function tiles(color: string): MeshLambertMaterial {
    const material = new MeshLambertMaterial({ color });
    material.onBeforeCompile = (shader) => {
        shader.vertexShader = `varying vec2 ground;\n${shader.vertexShader}`.replace(
            "#include <begin_vertex>",
            "$&\nground = (modelMatrix * vec4(position, 1.0)).xz;",
        );
        shader.fragmentShader = `varying vec2 ground;\n${shader.fragmentShader}`.replace(
            "#include <color_fragment>",
            /* glsl */ `$&
            vec2 pixel = fwidth(ground) + 1e-5;
            vec2 seam = 1.0 - smoothstep(vec2(0.0), pixel + 0.008, 0.5 - abs(fract(ground) - 0.5));
            float chequer = mod(floor(ground.x) + floor(ground.y), 2.0) - 0.5;
            float detail = 1.0 - smoothstep(0.03, 0.4, max(pixel.x, pixel.y));
            diffuseColor.rgb *= 1.0 + detail * (0.05 * chequer - 0.16 * max(seam.x, seam.y));`,
        );
    };
    return material;
}
