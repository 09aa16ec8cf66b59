// Run from the repository's root, so that it reaches tests/browser too.
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default defineConfig(
    { ignores: ["web/generated"] },
    js.configs.recommended,
    typescript.configs.strict,
    {
        files: ["web/src/**/*.ts"],
        extends: [typescript.configs.strictTypeChecked, typescript.configs.stylisticTypeChecked],
        languageOptions: {
            parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname },
        },
        rules: {
            "no-restricted-properties": [
                "error",
                ...markup.map((property) => ({ property, message: "Users' text stays text." })),
            ],
            "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
        },
    },
);
