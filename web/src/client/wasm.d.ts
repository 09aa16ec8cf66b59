/** lib/subject as WebAssembly. The build points this name at the file and inlines its bytes. */
declare module "subject.wasm" {
    const bytes: Uint8Array<ArrayBuffer>;
    export default bytes;
}
